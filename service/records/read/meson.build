core_sources += files(
  'browse.c',
  'cursor.c',
  'reads.c',
  'snapshot.c',
)
