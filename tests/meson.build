fuzz_targets = ['fuzz/proxy.c', 'fuzz/requests.c', 'fuzz/targets.c']

if get_option('fuzz')
  executable('fuzzer', 'fuzz/main.c', fuzz_targets, dependencies: core, link_args: '-fsanitize=fuzzer')
endif

if get_option('tests')
  executable(
    'criterion',
    fuzz_targets,
    'service/backup_test.c',
    'service/batches_test.c',
    'service/claims_test.c',
    'service/doses_test.c',
    'service/dry_run_test.c',
    'service/export_test.c',
    'service/duplicates_test.c',
    'service/http_test.c',
    'service/import_test.c',
    'service/preconditions_test.c',
    'service/settling_test.c',
    'service/storage_test.c',
    'service/structure_test.c',
    'service/tokens_test.c',
    'support/client.c',
    'support/process.c',
    'unit/budget_test.c',
    'unit/cells_test.c',
    'unit/claim_test.c',
    'unit/fuzz_test.c',
    'unit/guard_test.c',
    'unit/holder_test.c',
    'unit/json_test.c',
    'unit/period_test.c',
    'unit/turns_test.c',
    'unit/write_test.c',
    dependencies: [
      core,
      dependency('criterion', include_type: 'system'),
      dependency('libcurl', include_type: 'system'),
    ],
  )
endif
