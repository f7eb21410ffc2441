core_sources += files(
  'merging.c',
)
