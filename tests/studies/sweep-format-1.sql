-- An unfinished sweep as release 0.1 saved it. Never edit it.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE plan (document TEXT NOT NULL);
INSERT INTO "plan" VALUES('{"families": [{"name": "line", "grid": {"agents": [3, 4]}}], "seeds": 2, "methods": [{"label": "optimum", "name": "optimum", "options": {}}], "concepts": ["core"], "prices": ["core"], "optimum": true, "time_limit": 60.0, "digests": {}, "title": "", "base": "/plans"}');
CREATE TABLE rows (row INTEGER PRIMARY KEY, document TEXT NOT NULL);
INSERT INTO "rows" VALUES(1,'{"row": 1, "family": "line", "agents": 3, "seed": 0, "algorithm": "optimum", "status": "ok", "value": 1.3093953290155638, "coalitions": 1, "holds_core": true, "optimum": 1.3093953290155638, "gap": 0.0, "versions": "cpfl-opt 0.1.0; python 3.11.7; numpy 2.4.6; highspy 1.16.1; numba 0.68.1", "seconds": 0.007951309000418405}');
INSERT INTO "rows" VALUES(2,'{"row": 2, "family": "line", "agents": 3, "seed": 0, "concept": "core", "optimum": 1.3093953290155638, "best_stable": 1.3093953290155638, "worst_stable": 1.3093953290155638, "price_of_stability": 1.0, "price_of_anarchy": 1.0, "price_status": "defined", "status": "ok", "versions": "cpfl-opt 0.1.0; python 3.11.7; numpy 2.4.6; highspy 1.16.1; numba 0.68.1", "seconds": 0.004335276000347221}');
INSERT INTO "rows" VALUES(6,'{"row": 6, "family": "line", "agents": 4, "seed": 0, "concept": "core", "optimum": 1.3178939061734696, "best_stable": 1.3178939061734696, "worst_stable": 1.3178939061734696, "price_of_stability": 1.0, "price_of_anarchy": 1.0, "price_status": "defined", "status": "ok", "versions": "cpfl-opt 0.1.0; python 3.11.7; numpy 2.4.6; highspy 1.16.1; numba 0.68.1", "seconds": 0.005664469000294048}');
COMMIT;
