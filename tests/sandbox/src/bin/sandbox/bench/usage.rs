//! What a process costs, from Linux's `/proc`.

use anyhow::{Context, Result, bail};

/// The unit of the times in `/proc`, on every architecture that Kubernetes runs on.
const TICKS_PER_SECOND: f64 = 100.0;

fn read(process: u32, file: &str) -> Result<String> {
    std::fs::read_to_string(format!("/proc/{process}/{file}")).context("the benchmark needs Linux's /proc")
}

/// The proportional set size, in which processes that share a program's pages count them once between them.
pub(super) fn mebibytes(process: u32) -> Result<f64> {
    size(process, "smaps_rollup", "Pss:")
}

/// The largest resident size so far.
pub(super) fn peak_mebibytes(process: u32) -> Result<f64> {
    size(process, "status", "VmHWM:")
}

fn size(process: u32, file: &str, field: &str) -> Result<f64> {
    let text = read(process, file)?;
    let kibibytes = text.lines().find_map(|line| line.strip_prefix(field)?.trim().strip_suffix(" kB"));
    Ok(kibibytes.context("the process has no memory")?.parse::<f64>()? / 1024.0)
}

/// In user and kernel mode, over all threads.
pub(super) fn cpu_seconds(process: u32) -> Result<f64> {
    let stat = read(process, "stat")?;
    // The name may hold spaces, so fields are counted from its end.
    let (_, fields) = stat.rsplit_once(')').context("the process has no name")?;
    let ticks: Result<f64, _> = fields.split_whitespace().skip(11).take(2).map(str::parse::<f64>).sum();
    Ok(ticks? / TICKS_PER_SECOND)
}

/// The seconds for which all cores together have worked, and have had nothing to do.
pub(super) fn machine_seconds() -> Result<(f64, f64)> {
    let stat = std::fs::read_to_string("/proc/stat").context("the benchmark needs Linux's /proc")?;
    let ticks: Vec<f64> = stat.split_whitespace().skip(1).take(7).map(str::parse).collect::<Result<_, _>>()?;
    let [user, nice, system, idle, disk, hard, soft] = ticks[..] else { bail!("/proc/stat is too short") };
    Ok(((user + nice + system + hard + soft) / TICKS_PER_SECOND, (idle + disk) / TICKS_PER_SECOND))
}
