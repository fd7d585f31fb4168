import type { Text } from '../util/secret.ts';

/** The field of a model. client-node puts an underscore before a name that is a reserved word. */
type FieldOf<Model, Name> = Name extends keyof Model
  ? Model[Name]
  : `_${Name & string}` extends keyof Model
    ? Model[`_${Name & string}` & keyof Model]
    : never;

/** Text fields also hold times, quantities written as numbers, and secret handles. */
type Scalar<Model> = Model extends string | Date ? Text | number | Date : Model;

/** `Given`, with `never` or the right type wherever it disagrees with the model. Untyped parts are accepted. */
type Checked<Given, Model> = unknown extends Given
  ? Given
  : Given extends null | undefined
    ? Given
    : [Model] extends [never]
      ? never
      : [keyof Model] extends [never]
        ? Given
        : Given extends readonly (infer Item)[]
          ? Model extends readonly (infer ModelItem)[]
            ? readonly Checked<Item, ModelItem>[]
            : Model
          : Given extends Text | number | boolean | Date
            ? Scalar<Model>
            : string extends keyof Given
              ? Given
              : { [Name in keyof Given]: Checked<Given[Name], NonNullable<FieldOf<Model, Name>>> };

/**
 * A manifest that compiles only if its fields exist in the kind's model from `@kubernetes/client-node`.
 * To write a field that is newer than the model, give the manifest the type `Manifest`.
 */
export type CheckedManifest<Given, Model> = Given &
  NoInfer<unknown extends Model ? unknown : Checked<Given, Model>>;
