core_sources = files(
  'base/buffer.c',
  'base/encoding.c',
  'base/field_types.c',
  'base/file.c',
  'base/form.c',
  'base/instant.c',
  'base/issues.c',
  'base/json.c',
  'base/json_read.c',
  'base/json_write.c',
  'base/log.c',
  'base/memory.c',
  'base/metrics.c',
  'base/problem.c',
  'base/spool.c',
  'base/text.c',
  'idempotency/batcher.c',
  'idempotency/claim.c',
  'idempotency/envelope.c',
  'idempotency/fingerprint.c',
  'idempotency/sweep.c',
  'store/db.c',
  'store/lane.c',
  'store/migrate.c',
  'store/values.c',
  'vault/crypto.c',
  'vault/keyring.c',
  'vault/reseal.c',
  'vault/vault.c',
)

cli_sources = files(
)

includes = include_directories('.')
core_library = static_library(
  'core',
  core_sources,
  embedded,
  include_directories: includes,
  dependencies: libraries,
)
core = declare_dependency(
  link_with: core_library,
  sources: embedded[1],
  include_directories: includes,
  dependencies: libraries,
)
