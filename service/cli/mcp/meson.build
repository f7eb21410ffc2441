core_sources += files(
  'asking.c',
  'command.c',
  'pipes.c',
)
