core_sources += files(
  'reads.c',
  'snapshot.c',
)
