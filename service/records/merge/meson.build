core_sources += files(
  'merge.c',
  'merging.c',
)
