# The settings of each cluster: see node_modules/outboard/docs/configuration.md.
# `npx outboard cluster add NAME` adds a cluster.
version: 1
