-- The tables of a trace. docs/reference/trace-format.md explains each column.
-- Ids count from 0 without gaps. Times are nanoseconds since the run began. NULL is "not known".

CREATE TABLE run (
  id INTEGER PRIMARY KEY, crc INTEGER,
  title TEXT, program TEXT, arguments TEXT, collector_version TEXT,
  epoch_ns INTEGER, end_ns INTEGER, finished INTEGER, exit_status INTEGER, chunk_count INTEGER,
  mode TEXT, rank INTEGER, ranks INTEGER
);

CREATE TABLE strings (id INTEGER PRIMARY KEY, crc INTEGER, text TEXT);

CREATE TABLE devices (
  id INTEGER PRIMARY KEY, crc INTEGER,
  uuid TEXT, name TEXT,
  compute_major INTEGER, compute_minor INTEGER, sm_count INTEGER, warp_size INTEGER,
  threads_per_sm INTEGER, blocks_per_sm INTEGER, registers_per_sm INTEGER,
  shared_bytes_per_sm INTEGER, reserved_shared_bytes_per_block INTEGER, l2_bytes INTEGER,
  sm_clock_khz INTEGER, memory_clock_khz INTEGER, memory_bus_bits INTEGER, memory_bytes INTEGER,
  watched_ns INTEGER, power_throttled_ns INTEGER, heat_throttled_ns INTEGER
);

CREATE TABLE processes (
  id INTEGER PRIMARY KEY, crc INTEGER,
  name TEXT, pid INTEGER, cupti_version INTEGER, driver_version INTEGER, rank INTEGER
);

CREATE TABLE streams (
  id INTEGER PRIMARY KEY, crc INTEGER,
  process INTEGER REFERENCES processes, device INTEGER REFERENCES devices, cuda_id INTEGER
);

CREATE TABLE configs (
  id INTEGER PRIMARY KEY, crc INTEGER,
  device INTEGER REFERENCES devices, name INTEGER REFERENCES strings,
  grid_x INTEGER, grid_y INTEGER, grid_z INTEGER,
  block_x INTEGER, block_y INTEGER, block_z INTEGER,
  cluster_blocks INTEGER, max_active_clusters INTEGER,
  registers INTEGER, static_shared_bytes INTEGER, dynamic_shared_bytes INTEGER,
  local_bytes INTEGER, carveout_percent INTEGER,
  launches INTEGER, untimed_launches INTEGER, total_ns INTEGER
);

CREATE TABLE stalls (
  id INTEGER PRIMARY KEY, crc INTEGER,
  device INTEGER REFERENCES devices, function INTEGER REFERENCES strings,
  reason INTEGER REFERENCES strings, samples INTEGER
);

CREATE TABLE notes (id INTEGER PRIMARY KEY, crc INTEGER, text TEXT, topic INTEGER);

CREATE TABLE lines (
  id INTEGER PRIMARY KEY, crc INTEGER,
  device INTEGER REFERENCES devices, function INTEGER REFERENCES strings,
  file INTEGER REFERENCES strings, line INTEGER, reason INTEGER REFERENCES strings, samples INTEGER
);

CREATE TABLE replays (
  id INTEGER PRIMARY KEY, crc INTEGER,
  config INTEGER REFERENCES configs, metric INTEGER REFERENCES strings, value INTEGER
);

CREATE TABLE windows (
  id INTEGER PRIMARY KEY, crc INTEGER,
  process INTEGER REFERENCES processes, start_ns INTEGER, end_ns INTEGER,
  calls INTEGER, skipped_calls INTEGER, launches INTEGER, kernel_ns INTEGER, novel INTEGER
);

CREATE TABLE frames (
  id INTEGER PRIMARY KEY, crc INTEGER,
  caller INTEGER REFERENCES frames, file INTEGER REFERENCES strings,
  function INTEGER REFERENCES strings, line INTEGER, kind INTEGER
);

CREATE TABLE sites (
  id INTEGER PRIMARY KEY, crc INTEGER,
  frame INTEGER REFERENCES frames, operator_name INTEGER REFERENCES strings,
  inputs INTEGER REFERENCES strings, inferred INTEGER, backward INTEGER
);

CREATE TABLE chunks (
  id INTEGER PRIMARY KEY, crc INTEGER, kind INTEGER, count INTEGER, start_ns INTEGER, data BLOB
);
