-- An import holds its account's lock, so what it wrote is one range of the account's changes: those
-- above `began` and up to `ended`. Taking it back is another such range.
CREATE TABLE import (
    account bytea NOT NULL,
    id uuid NOT NULL,
    created_at bigint NOT NULL,
    began bigint NOT NULL,
    ended bigint NOT NULL,
    -- How many records it made or changed.
    written bigint NOT NULL,
    -- How it read dates such as 1/3/2026: 1 day first, 2 month first, 0 if it had none.
    date_order smallint NOT NULL,
    -- Null until it is taken back.
    undo_began bigint,
    undo_ended bigint,
    -- How many records that removed, and how many it gave their earlier content.
    removed bigint,
    restored bigint,
    PRIMARY KEY (account, id)
);

-- The records that an import has disagreed with. What it said is in their cells.
CREATE TABLE disagreement (
    account bytea NOT NULL,
    record uuid NOT NULL,
    PRIMARY KEY (account, record)
);
