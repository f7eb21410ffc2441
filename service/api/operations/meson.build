core_sources += files(
  'calls.c',
  'methods.c',
)
