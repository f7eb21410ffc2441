core_sources += files(
  'budget.c',
  'lane.c',
  'turns.c',
)
