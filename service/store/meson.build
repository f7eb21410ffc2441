core_sources += files(
  'clock.c',
  'db.c',
  'durability.c',
  'migrate.c',
  'pool.c',
  'privileges.c',
  'recovery.c',
  'rollback.c',
  'schema.c',
  'session.c',
  'values.c',
  'watch.c',
)
