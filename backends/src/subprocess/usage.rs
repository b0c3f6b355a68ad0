//! What processes have used, as `/proc` tells it.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use rustix::param::{clock_ticks_per_second, page_size};
use rustix::process::{Pid, getpid};

fn proc_path(pid: Pid, name: &str) -> PathBuf {
    format!("/proc/{}/{name}", pid.as_raw_pid()).into()
}

/// A process and its descendants.
pub fn process_tree(root: Pid) -> Vec<Pid> {
    let mut tree = vec![root];
    let mut next = 0;
    while let Some(&pid) = tree.get(next) {
        for thread in fs::read_dir(proc_path(pid, "task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            tree.extend(children.split(' ').filter_map(|child| Pid::from_raw(child.parse().ok()?)));
        }
        next += 1;
    }
    tree
}

#[derive(Default)]
pub struct ResourceUsage {
    pub computed: Duration,
    pub resident_bytes: u64,
    pub is_runnable: bool,
}

impl ResourceUsage {
    /// That of a process and its descendants.
    pub fn of(root: Pid) -> Self {
        process_tree(root).into_iter().fold(Self::default(), Self::plus)
    }

    /// Adds that of one process. The fields are numbered as in proc_pid_stat(5).
    fn plus(self, pid: Pid) -> Self {
        let stat = fs::read_to_string(proc_path(pid, "stat")).unwrap_or_default();
        let fields: Vec<_> = stat.rsplit(") ").next().unwrap_or_default().split(' ').collect();
        let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
        let ticks: u64 = (14..=17).filter_map(number).sum();
        let computed = Duration::from_millis(1000 * ticks / clock_ticks_per_second());
        Self {
            computed: self.computed + computed,
            resident_bytes: self.resident_bytes + number(24).unwrap_or(0) * page_size() as u64,
            is_runnable: self.is_runnable || matches!(fields[0], "R" | "D"),
        }
    }
}

/// The memory of this process, without that of its children.
pub fn own_resident_bytes() -> u64 {
    ResourceUsage::default().plus(getpid()).resident_bytes
}
