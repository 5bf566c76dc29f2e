//! What the process takes of its machine: threads and open files.

use std::{num::NonZeroUsize, thread};

use anyhow::Context as _;
use tokio::runtime::{Builder, Runtime};

/// A pod with no CPU limit sees all of its node's cores, and each thread costs a stack and a heap of its own.
const MAX_WORKERS: usize = 4;

pub(crate) fn runtime() -> anyhow::Result<Runtime> {
    runtime_for(thread::available_parallelism().map_or(1, NonZeroUsize::get))
}

fn runtime_for(cores: usize) -> anyhow::Result<Runtime> {
    let runtime = Builder::new_multi_thread().worker_threads(cores.min(MAX_WORKERS)).enable_all().build();
    runtime.context("cannot start; check this process's limits on threads and open files")
}

/// Each scale set holds a connection, and under containerd 2 a process starts with room for only 1,024 files.
pub(crate) fn raise_file_limit() {
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        eprintln!("warning: cannot raise the limit on open files ({error}); a large fleet needs `ulimit -n` raised");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_node_gets_no_more_workers_than_a_small_one() {
        let workers = [1, 2, MAX_WORKERS, 192].map(|cores| runtime_for(cores).unwrap().metrics().num_workers());
        assert_eq!(workers, [1, 2, 4, 4]);
    }
}
