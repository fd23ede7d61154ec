"""The store's tables, as the steps that lead to them. A released step never changes."""

_VERSION_1 = """
CREATE TABLE classes (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL);
CREATE TABLE aliases (
    scope TEXT NOT NULL, name TEXT NOT NULL, class INTEGER NOT NULL REFERENCES classes,
    PRIMARY KEY (scope, name)
);
CREATE TABLE answers (
    key TEXT PRIMARY KEY, record TEXT NOT NULL, class INTEGER REFERENCES classes,
    state TEXT NOT NULL, source TEXT NOT NULL, revision INTEGER NOT NULL
);
CREATE INDEX answers_by_state ON answers (state, source, class);
CREATE TABLE rounds (number INTEGER PRIMARY KEY, report TEXT NOT NULL);
CREATE TABLE predictions (key TEXT PRIMARY KEY, name TEXT NOT NULL, confidence REAL NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
"""

_VERSION_2 = """
DROP INDEX answers_by_state;
ALTER TABLE aliases RENAME TO old_aliases;
ALTER TABLE answers RENAME TO old_answers;

-- A class that only the pool file asked for leaves when the file does not use it.
ALTER TABLE classes ADD COLUMN from_file INTEGER NOT NULL DEFAULT 0;
-- Names that stand for a class whatever it is renamed to or merged into: those 'given' on the
-- command line or in the pool file, and those of the 'model' and of the one in 'training'.
CREATE TABLE aliases (
    scope TEXT NOT NULL, name TEXT NOT NULL, class INTEGER REFERENCES classes ON DELETE SET NULL,
    PRIMARY KEY (scope, name)
);
CREATE TABLE answers (
    key TEXT PRIMARY KEY, record TEXT NOT NULL,
    state TEXT NOT NULL, source TEXT NOT NULL, revision INTEGER NOT NULL,
    use TEXT,  -- 'training' or 'audit'. Once set, it stays
    file TEXT,  -- the pool file that it was answered in, if not the one beside the folder
    written TEXT  -- the label that a pool file last gave it
);
CREATE INDEX answers_by_state ON answers (state, use);
-- A labelled answer has any number of these. With none, it means "none of the classes".
CREATE TABLE labels (
    key TEXT NOT NULL REFERENCES answers, class INTEGER NOT NULL REFERENCES classes,
    PRIMARY KEY (key, class)
);
-- The last model's probabilities and then the novelty, as doubles. `predictions` gets no new rows.
CREATE TABLE outputs (key TEXT PRIMARY KEY, numbers BLOB NOT NULL);
-- `suggestion` is a JSON list, in the last model's names.
CREATE TABLE doubts (
    place INTEGER PRIMARY KEY, key TEXT NOT NULL, revision INTEGER NOT NULL,
    suggestion TEXT NOT NULL, is_suspect INTEGER NOT NULL
);

INSERT INTO aliases SELECT * FROM old_aliases;
INSERT INTO answers SELECT
    key, record, state, replace(source, 'audit', 'page'), revision,
    CASE WHEN source = 'audit' THEN 'audit'
        WHEN (state = 'labelled' OR revision > 1) AND EXISTS (SELECT 1 FROM rounds) THEN 'training'
    END,
    NULL,
    coalesce((SELECT name FROM aliases WHERE scope = 'given' AND class = old_answers.class), '')
    FROM old_answers;
INSERT INTO labels SELECT key, class FROM old_answers WHERE class IS NOT NULL;
INSERT INTO doubts SELECT
    suspect.key, json_extract(value, '$.key'), json_extract(value, '$.revision'),
    json_array(json_extract(value, '$.suggestion')), 1
    FROM json_each((SELECT report FROM rounds ORDER BY number DESC), '$.suspects') AS suspect;
UPDATE rounds SET report = json_remove(report, '$.suspects');
-- Changes to the training labels are counted, so that a model can be seen to be out of date.
INSERT INTO notes SELECT 'changes', (
    SELECT COUNT(*) FROM old_answers WHERE state = 'labelled' AND source != 'audit'
) IS NOT (SELECT json_extract(report, '$.rows') FROM rounds ORDER BY number DESC)
OR EXISTS (SELECT 1 FROM old_answers WHERE source = 'review');
DELETE FROM notes WHERE name IN ('problem', 'suggestions');

DROP TABLE old_aliases;
DROP TABLE old_answers;
"""

_VERSION_3 = """
DROP INDEX answers_by_state;
ALTER TABLE labels RENAME TO old_labels;
ALTER TABLE answers RENAME TO old_answers;

ALTER TABLE classes ADD COLUMN description TEXT NOT NULL DEFAULT '';
ALTER TABLE classes ADD COLUMN parent TEXT NOT NULL DEFAULT '';
ALTER TABLE classes ADD COLUMN code TEXT NOT NULL DEFAULT '';
ALTER TABLE classes ADD COLUMN was TEXT NOT NULL DEFAULT '[]';  -- its earlier names
-- A class that was split is no label any more. Its texts keep it until they are labelled again.
ALTER TABLE classes ADD COLUMN is_split INTEGER NOT NULL DEFAULT 0;

CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path TEXT NOT NULL,  -- from the project's folder. '' is the file that the folder is named after
    options TEXT NOT NULL DEFAULT '{}',  -- how it is read
    fields TEXT  -- the columns that hold its texts
);
CREATE TABLE texts (
    key TEXT PRIMARY KEY, record TEXT NOT NULL,
    use TEXT,  -- 'training' or 'audit'. Once set, it stays
    written TEXT  -- the label that a file last gave it
);
-- One for each text and coder. The first coder is '', and '(settled)' ends a dispute.
CREATE TABLE answers (
    key TEXT NOT NULL REFERENCES texts, coder TEXT NOT NULL,
    state TEXT NOT NULL, source TEXT NOT NULL, revision INTEGER NOT NULL,
    file INTEGER REFERENCES files ON DELETE SET NULL,  -- in which it was answered
    turn INTEGER NOT NULL,  -- rises with each answer
    PRIMARY KEY (key, coder)
);
-- A labelled answer has any number of these. With none, it means "none of the classes".
CREATE TABLE labels (
    key TEXT NOT NULL, coder TEXT NOT NULL, class INTEGER NOT NULL REFERENCES classes,
    PRIMARY KEY (key, coder, class), FOREIGN KEY (key, coder) REFERENCES answers
);
-- "No, it is not that", said of a text that got no label.
CREATE TABLE refusals (
    key TEXT NOT NULL, class INTEGER NOT NULL REFERENCES classes ON DELETE CASCADE,
    PRIMARY KEY (key, class)
);
-- Each row's place, from 0 to 1, in the draw of an audit that came with its file.
CREATE TABLE draws (
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE, key TEXT NOT NULL,
    copy INTEGER NOT NULL, place REAL NOT NULL, is_drawn INTEGER NOT NULL,
    PRIMARY KEY (file, key, copy)
);

INSERT INTO files (path, fields) SELECT substr(name, 11), value FROM notes
    WHERE name = 'fields' OR name LIKE 'fields of %' ORDER BY name != 'fields', rowid;
INSERT INTO texts SELECT key, record, use, written FROM old_answers;
INSERT INTO answers SELECT
    key, '', state, source, revision,
    (SELECT id FROM files WHERE path = coalesce(old_answers.file, '')), rowid
    FROM old_answers;
INSERT INTO labels SELECT key, '', class FROM old_labels;
DELETE FROM notes WHERE name = 'fields' OR name LIKE 'fields of %';
-- These go into `draws` when their file is next read.
INSERT INTO notes SELECT 'brought', json_group_array(key) FROM old_answers
    WHERE use = 'audit' AND written NOTNULL AND file ISNULL;

DROP TABLE old_labels;
DROP TABLE old_answers;
DROP TABLE predictions;
"""

STEPS = (_VERSION_1, _VERSION_2, _VERSION_3)
"""A store of version N, in ``PRAGMA user_version``, has had the first N."""
