import { render } from 'preact';
import 'uplot/dist/uPlot.min.css';
import './style.css';
import { App } from './app.tsx';
import { takeToken } from './data.ts';

takeToken();
// Pasting a new address over the old one changes only the fragment, and loads no page.
addEventListener('hashchange', () => takeToken() && location.reload());
render(<App />, document.body);
