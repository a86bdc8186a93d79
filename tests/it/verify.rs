//! `forkfence verify`, on the records of runs.
