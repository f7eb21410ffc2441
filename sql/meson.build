# Migrations apply in this order. A released one is never edited.
migrations = files(
  'migrations/0001_initial.sql',
  'migrations/0002_retired_keys.sql',
  'migrations/0003_changes_of_kind.sql',
  'migrations/0004_token_limits.sql',
  'migrations/0005_entry_labels.sql',
  'migrations/0006_duplicates.sql',
  'migrations/0007_format_3.sql',
  'migrations/0008_history.sql',
  'migrations/0009_imports.sql',
  'migrations/0010_schema_version.sql',
  'migrations/0011_rollback.sql',
  'migrations/0012_carers.sql',
  'migrations/0013_expiry.sql',
)

queries = files(
  'queries/browse.sql',
  'queries/carers.sql',
  'queries/cells.sql',
  'queries/claims.sql',
  'queries/duplicates.sql',
  'queries/envelope.sql',
  'queries/export.sql',
  'queries/history.sql',
  'queries/imports.sql',
  'queries/push.sql',
  'queries/record.sql',
  'queries/rollback.sql',
  'queries/schema.sql',
  'queries/session.sql',
  'queries/token.sql',
)

embedded = custom_target(
  'embedded',
  input: [migrations, queries],
  output: ['embedded.c', 'embedded.h'],
  command: [find_program('../scripts/embed'), '@OUTPUT@', '@INPUT@'],
)

install_data('citus.sql', install_dir: get_option('datadir') / 'semel')
