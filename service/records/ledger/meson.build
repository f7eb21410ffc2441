core_sources += files(
  'ledger.c',
  'locks.c',
  'name_cache.c',
  'names.c',
  'parent.c',
  'row.c',
)
