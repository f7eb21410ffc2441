core_sources += files(
  'allowance.c',
  'call.c',
  'dry_run.c',
  'exchange.c',
  'guard.c',
  'identity.c',
  'outcome.c',
  'owner.c',
  'precondition.c',
  'principal.c',
  'stream.c',
)
