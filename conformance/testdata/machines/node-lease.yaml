facts:
  1. the first renewal: labels map[team:mine], annotations map[note:mine], has transitions
    true, owners 1
  2. the second renewal: labels map[team:mine], annotations map[note:mine], has transitions
    true, owners 1
  3. after they are removed: labels map[], annotations map[], has transitions false,
    owners 1
runs: 3
version: 1
