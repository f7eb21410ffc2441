core_sources += files(
  'start.c',
  'table.c',
)
