# Migrations apply in this order. A released one is never edited.
migrations = files('migrations/0001_initial.sql')

queries = files(
  'queries/cells.sql',
  'queries/envelope.sql',
  'queries/record.sql',
  'queries/session.sql',
  'queries/token.sql',
  'queries/zone.sql',
)

embedded = custom_target(
  'embedded',
  input: [openapi, migrations, queries],
  output: ['embedded.c', 'embedded.h'],
  command: [find_program('../scripts/embed'), '@OUTPUT@', '@INPUT@'],
)

install_data('citus.sql', install_dir: get_option('datadir') / 'semel')
