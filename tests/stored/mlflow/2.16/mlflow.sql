BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('4465047574b1');
CREATE TABLE datasets (
	dataset_uuid VARCHAR(36) NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	name VARCHAR(500) NOT NULL, 
	digest VARCHAR(36) NOT NULL, 
	dataset_source_type VARCHAR(36) NOT NULL, 
	dataset_source TEXT NOT NULL, 
	dataset_schema TEXT, 
	dataset_profile TEXT, 
	CONSTRAINT dataset_pk PRIMARY KEY (experiment_id, name, digest), 
	FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id)
);
INSERT INTO "datasets" VALUES('5d71932347ff447c8c2e74affe14d669',1,'data.csv','6db643dbe386','local','{"uri": "data.csv"}','{"mlflow_colspec": [{"name": "income", "type": "double"}, {"name": "visits", "type": "double"}, {"name": "age", "type": "double"}, {"name": "plan", "type": "string"}]}','{"num_rows": 600}');
CREATE TABLE experiment_tags (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(5000), 
	experiment_id INTEGER NOT NULL, 
	CONSTRAINT experiment_tag_pk PRIMARY KEY ("key", experiment_id), 
	FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id)
);
INSERT INTO "experiment_tags" VALUES('mlflow.experimentKind','custom_model_development',1);
INSERT INTO "experiment_tags" VALUES('mlflow.sharedViewState.dqtest','{"selectedColumns": ["tags.`dqtest.verdict`", "metrics.`baseline`", "metrics.`findings.failing`", "metrics.`lowest_silent_breaking_rate`", "metrics.`worst_gated_loss`", "metrics.`worst_gated_nr`"]}',1);
CREATE TABLE experiments (
	experiment_id INTEGER NOT NULL, 
	name VARCHAR(256) NOT NULL, 
	artifact_location VARCHAR(256), 
	lifecycle_stage VARCHAR(32), creation_time BIGINT, last_update_time BIGINT, 
	CONSTRAINT experiment_pk PRIMARY KEY (experiment_id), 
	CONSTRAINT experiments_lifecycle_stage CHECK (lifecycle_stage IN ('active', 'deleted')), 
	UNIQUE (name)
);
INSERT INTO "experiments" VALUES(0,'Default','/home/ann/project/mlruns/0','active',1799087508631,1799087508631);
INSERT INTO "experiments" VALUES(1,'dqtest','file:///home/ann/project/mlruns/artifacts','active',1799087508636,1799087508636);
CREATE TABLE input_tags (
	input_uuid VARCHAR(36) NOT NULL, 
	name VARCHAR(255) NOT NULL, 
	value VARCHAR(500) NOT NULL, 
	CONSTRAINT input_tags_pk PRIMARY KEY (input_uuid, name)
);
INSERT INTO "input_tags" VALUES('d0dfe4aa06f04504920380a26341f65d','mlflow.data.context','eval');
CREATE TABLE inputs (
	input_uuid VARCHAR(36) NOT NULL, 
	source_type VARCHAR(36) NOT NULL, 
	source_id VARCHAR(36) NOT NULL, 
	destination_type VARCHAR(36) NOT NULL, 
	destination_id VARCHAR(36) NOT NULL, 
	CONSTRAINT inputs_pk PRIMARY KEY (source_type, source_id, destination_type, destination_id)
);
INSERT INTO "inputs" VALUES('d0dfe4aa06f04504920380a26341f65d','DATASET','5d71932347ff447c8c2e74affe14d669','RUN','69e5a7000eb145bb8636375ad19f764b');
CREATE TABLE "latest_metrics" (
	"key" VARCHAR(250) NOT NULL, 
	value FLOAT NOT NULL, 
	timestamp BIGINT, 
	step BIGINT NOT NULL, 
	is_nan BOOLEAN NOT NULL, 
	run_uuid VARCHAR(32) NOT NULL, 
	CONSTRAINT latest_metric_pk PRIMARY KEY ("key", run_uuid), 
	FOREIGN KEY(run_uuid) REFERENCES runs (run_uuid), 
	CHECK (is_nan IN (0, 1))
);
INSERT INTO "latest_metrics" VALUES('passed',0.0,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('rows',600.0,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('baseline',7.3689034047796209137e-01,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('baseline.mcc',7.3689034047796209137e-01,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('baseline.f1',8.21705426356589163638e-01,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('baseline.accuracy',0.885,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('scenarios',6.0,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('worst_loss',5.0733115465458045179e-01,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('worst_nr',2.34782608695652195152e+00,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('worst_gated_loss',5.01814235501155045393e-02,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('worst_gated_nr',1.14009661835748832281e+00,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('lowest_breaking_rate',9.83333333333333281522e-02,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('lowest_silent_breaking_rate',9.83333333333333281522e-02,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('findings.failing',1.0,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('findings.tolerated',0.0,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('findings.silent',1.0,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('findings.crash',0.0,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('findings.rows_lost',0.0,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('findings.caught',0.0,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('findings.not_applicable',0.0,1799087508651,0,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('loss/missing in income',5.0733115465458045179e-01,1799087508651,100,0,'69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "latest_metrics" VALUES('loss_in_any_column/missing',5.0733115465458045179e-01,1799087508651,100,0,'69e5a7000eb145bb8636375ad19f764b');
CREATE TABLE "metrics" (
	"key" VARCHAR(250) NOT NULL, 
	value FLOAT NOT NULL, 
	timestamp BIGINT NOT NULL, 
	run_uuid VARCHAR(32) NOT NULL, 
	step BIGINT DEFAULT '0' NOT NULL, 
	is_nan BOOLEAN DEFAULT '0' NOT NULL, 
	CONSTRAINT metric_pk PRIMARY KEY ("key", timestamp, step, run_uuid, value, is_nan), 
	FOREIGN KEY(run_uuid) REFERENCES runs (run_uuid), 
	CHECK (is_nan IN (0, 1))
);
INSERT INTO "metrics" VALUES('passed',0.0,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('rows',600.0,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('baseline',7.3689034047796209137e-01,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('baseline.mcc',7.3689034047796209137e-01,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('baseline.f1',8.21705426356589163638e-01,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('baseline.accuracy',0.885,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('scenarios',6.0,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('worst_loss',5.0733115465458045179e-01,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('worst_nr',2.34782608695652195152e+00,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('worst_gated_loss',5.01814235501155045393e-02,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('worst_gated_nr',1.14009661835748832281e+00,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('lowest_breaking_rate',9.83333333333333281522e-02,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('lowest_silent_breaking_rate',9.83333333333333281522e-02,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('findings.failing',1.0,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('findings.tolerated',0.0,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('findings.silent',1.0,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('findings.crash',0.0,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('findings.rows_lost',0.0,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('findings.caught',0.0,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('findings.not_applicable',0.0,1799087508651,'69e5a7000eb145bb8636375ad19f764b',0,0);
INSERT INTO "metrics" VALUES('loss/missing in income',6.60349372798665901207e-03,1799087508651,'69e5a7000eb145bb8636375ad19f764b',1,0);
INSERT INTO "metrics" VALUES('loss/missing in income',2.03876066556932140916e-02,1799087508651,'69e5a7000eb145bb8636375ad19f764b',5,0);
INSERT INTO "metrics" VALUES('loss/missing in income',5.01814235501155045393e-02,1799087508651,'69e5a7000eb145bb8636375ad19f764b',10,0);
INSERT INTO "metrics" VALUES('loss/missing in income',1.36886184696181384401e-01,1799087508651,'69e5a7000eb145bb8636375ad19f764b',25,0);
INSERT INTO "metrics" VALUES('loss/missing in income',2.63786514990122789026e-01,1799087508651,'69e5a7000eb145bb8636375ad19f764b',50,0);
INSERT INTO "metrics" VALUES('loss/missing in income',5.0733115465458045179e-01,1799087508651,'69e5a7000eb145bb8636375ad19f764b',100,0);
INSERT INTO "metrics" VALUES('loss_in_any_column/missing',6.60349372798665901207e-03,1799087508651,'69e5a7000eb145bb8636375ad19f764b',1,0);
INSERT INTO "metrics" VALUES('loss_in_any_column/missing',2.03876066556932140916e-02,1799087508651,'69e5a7000eb145bb8636375ad19f764b',5,0);
INSERT INTO "metrics" VALUES('loss_in_any_column/missing',5.01814235501155045393e-02,1799087508651,'69e5a7000eb145bb8636375ad19f764b',10,0);
INSERT INTO "metrics" VALUES('loss_in_any_column/missing',1.36886184696181384401e-01,1799087508651,'69e5a7000eb145bb8636375ad19f764b',25,0);
INSERT INTO "metrics" VALUES('loss_in_any_column/missing',2.63786514990122789026e-01,1799087508651,'69e5a7000eb145bb8636375ad19f764b',50,0);
INSERT INTO "metrics" VALUES('loss_in_any_column/missing',5.0733115465458045179e-01,1799087508651,'69e5a7000eb145bb8636375ad19f764b',100,0);
CREATE TABLE model_version_tags (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(5000), 
	name VARCHAR(256) NOT NULL, 
	version INTEGER NOT NULL, 
	CONSTRAINT model_version_tag_pk PRIMARY KEY ("key", name, version), 
	FOREIGN KEY(name, version) REFERENCES model_versions (name, version) ON UPDATE cascade
);
CREATE TABLE "model_versions" (
	name VARCHAR(256) NOT NULL, 
	version INTEGER NOT NULL, 
	creation_time BIGINT, 
	last_updated_time BIGINT, 
	description VARCHAR(5000), 
	user_id VARCHAR(256), 
	current_stage VARCHAR(20), 
	source VARCHAR(500), 
	run_id VARCHAR(32), 
	status VARCHAR(20), 
	status_message VARCHAR(500), 
	run_link VARCHAR(500), storage_location VARCHAR(500), 
	CONSTRAINT model_version_pk PRIMARY KEY (name, version), 
	FOREIGN KEY(name) REFERENCES registered_models (name) ON UPDATE CASCADE
);
CREATE TABLE "params" (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(8000) NOT NULL, 
	run_uuid VARCHAR(32) NOT NULL, 
	CONSTRAINT param_pk PRIMARY KEY ("key", run_uuid), 
	FOREIGN KEY(run_uuid) REFERENCES runs (run_uuid)
);
INSERT INTO "params" VALUES('encoding','utf-8','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('max_rows','200000','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('target','churned','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('labels','True','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('task','classification','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('positive_label','yes','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('held_out','False','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('statistics','train','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('retrain','False','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('columns','income','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('corruptions','missing','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('mechanisms','mcar','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('rates','0.01,0.05,0.1,0.25,0.5,1.0','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('repeats','3','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('seed','0','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('metric','mcc','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('budget','0.05','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('fail_on','silent,crash,rows_lost','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('gate','routine','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('gate_rate','0.1','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('min_coverage','0.95','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('engine','auto','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('model','model.pkl','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "params" VALUES('data','data.csv','69e5a7000eb145bb8636375ad19f764b');
CREATE TABLE registered_model_aliases (
	alias VARCHAR(256) NOT NULL, 
	version INTEGER NOT NULL, 
	name VARCHAR(256) NOT NULL, 
	CONSTRAINT registered_model_alias_pk PRIMARY KEY (name, alias), 
	CONSTRAINT registered_model_alias_name_fkey FOREIGN KEY(name) REFERENCES registered_models (name) ON DELETE cascade ON UPDATE cascade
);
CREATE TABLE registered_model_tags (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(5000), 
	name VARCHAR(256) NOT NULL, 
	CONSTRAINT registered_model_tag_pk PRIMARY KEY ("key", name), 
	FOREIGN KEY(name) REFERENCES registered_models (name) ON UPDATE cascade
);
CREATE TABLE registered_models (
	name VARCHAR(256) NOT NULL, 
	creation_time BIGINT, 
	last_updated_time BIGINT, 
	description VARCHAR(5000), 
	CONSTRAINT registered_model_pk PRIMARY KEY (name), 
	UNIQUE (name)
);
CREATE TABLE "runs" (
	run_uuid VARCHAR(32) NOT NULL, 
	name VARCHAR(250), 
	source_type VARCHAR(20), 
	source_name VARCHAR(500), 
	entry_point_name VARCHAR(50), 
	user_id VARCHAR(256), 
	status VARCHAR(9), 
	start_time BIGINT, 
	end_time BIGINT, 
	source_version VARCHAR(50), 
	lifecycle_stage VARCHAR(20), 
	artifact_uri VARCHAR(200), 
	experiment_id INTEGER, deleted_time BIGINT, 
	CONSTRAINT run_pk PRIMARY KEY (run_uuid), 
	CONSTRAINT runs_lifecycle_stage CHECK (lifecycle_stage IN ('active', 'deleted')), 
	CONSTRAINT source_type CHECK (source_type IN ('NOTEBOOK', 'JOB', 'LOCAL', 'UNKNOWN', 'PROJECT')), 
	FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id), 
	CHECK (status IN ('SCHEDULED', 'FAILED', 'FINISHED', 'RUNNING', 'KILLED'))
);
INSERT INTO "runs" VALUES('69e5a7000eb145bb8636375ad19f764b','audit model.pkl','UNKNOWN','','','ann','FINISHED',1799087508651,1799087508697,'','active','file:///home/ann/project/mlruns/artifacts/69e5a7000eb145bb8636375ad19f764b/artifacts',1,NULL);
CREATE TABLE "tags" (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(5000), 
	run_uuid VARCHAR(32) NOT NULL, 
	CONSTRAINT tag_pk PRIMARY KEY ("key", run_uuid), 
	FOREIGN KEY(run_uuid) REFERENCES runs (run_uuid)
);
INSERT INTO "tags" VALUES('dqtest.version','0.1.0','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "tags" VALUES('mlflow.source.name','dqtest','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "tags" VALUES('mlflow.source.type','LOCAL','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "tags" VALUES('mlflow.user','ann','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "tags" VALUES('dqtest.verdict','fail','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "tags" VALUES('dqtest.verb','audit','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "tags" VALUES('mlflow.runName','audit model.pkl','69e5a7000eb145bb8636375ad19f764b');
INSERT INTO "tags" VALUES('mlflow.note.content','### ❌ model.pkl on data.csv: fail

Harmful beyond chance: 1 of 4 gated scenarios.

[Open the report](#/experiments/1/runs/69e5a7000eb145bb8636375ad19f764b/artifacts/report.html)

**Fails the gate**

- Gaps in income silently cost 51% \[41%, 61%\] of MCC at every row. **Next:** Train with such gaps and an indicator for them, or alert on the share of gaps.

**This run**

- **Audited:** model.pkl on data.csv: 600 rows, labels in churned
- **Baseline:** MCC 0.737, F1 0.822, accuracy 0.885. The budget is 5% of MCC.
','69e5a7000eb145bb8636375ad19f764b');
CREATE TABLE trace_info (
	request_id VARCHAR(50) NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	timestamp_ms BIGINT NOT NULL, 
	execution_time_ms BIGINT, 
	status VARCHAR(50) NOT NULL, 
	CONSTRAINT trace_info_pk PRIMARY KEY (request_id), 
	CONSTRAINT fk_trace_info_experiment_id FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id)
);
CREATE TABLE "trace_request_metadata" (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(8000), 
	request_id VARCHAR(50) NOT NULL, 
	CONSTRAINT trace_request_metadata_pk PRIMARY KEY ("key", request_id), 
	CONSTRAINT fk_trace_request_metadata_request_id FOREIGN KEY(request_id) REFERENCES trace_info (request_id) ON DELETE CASCADE
);
CREATE TABLE "trace_tags" (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(8000), 
	request_id VARCHAR(50) NOT NULL, 
	CONSTRAINT trace_tag_pk PRIMARY KEY ("key", request_id), 
	CONSTRAINT fk_trace_tags_request_id FOREIGN KEY(request_id) REFERENCES trace_info (request_id) ON DELETE CASCADE
);
CREATE INDEX index_metrics_run_uuid ON metrics (run_uuid);
CREATE INDEX index_latest_metrics_run_uuid ON latest_metrics (run_uuid);
CREATE INDEX index_tags_run_uuid ON tags (run_uuid);
CREATE INDEX index_datasets_experiment_id_dataset_source_type ON datasets (experiment_id, dataset_source_type);
CREATE INDEX index_datasets_dataset_uuid ON datasets (dataset_uuid);
CREATE INDEX index_inputs_destination_type_destination_id_source_type ON inputs (destination_type, destination_id, source_type);
CREATE INDEX index_inputs_input_uuid ON inputs (input_uuid);
CREATE INDEX index_params_run_uuid ON params (run_uuid);
CREATE INDEX index_trace_info_experiment_id_timestamp_ms ON trace_info (experiment_id, timestamp_ms);
CREATE INDEX index_trace_tags_request_id ON trace_tags (request_id);
CREATE INDEX index_trace_request_metadata_request_id ON trace_request_metadata (request_id);
COMMIT;
