-- Distributes Semel's tables. Run it once with psql on the coordinator, after `semel migrate`, and
-- then restart the replicas. The other tables stay on the coordinator.
SELECT create_distributed_table('envelope', 'key', colocate_with => 'none');
SELECT create_distributed_table('account', 'account', colocate_with => 'none');
SELECT create_distributed_table('identity', 'account', colocate_with => 'account');
SELECT create_distributed_table('record', 'account', colocate_with => 'account');
SELECT create_distributed_table('history', 'account', colocate_with => 'account');
SELECT create_distributed_table('erased_identity', 'account', colocate_with => 'account');
SELECT create_distributed_table('import', 'account', colocate_with => 'account');
SELECT create_distributed_table('disagreement', 'account', colocate_with => 'account');
