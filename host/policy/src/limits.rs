//! What a module and a call may cost. The same limits hold in the controller and in tests.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// Fuel for one call, instantiation included: about one unit for each instruction.
pub const FUEL: u64 = 50_000_000;
/// Bytes in all of a call's memories together.
pub const MEMORY_BYTES: usize = 16 * MIB;
/// Native stack for guest frames. The guest's own stack is part of its memory.
pub const STACK_BYTES: usize = 256 * KIB;
/// Calls to the host, whose work fuel does not measure.
pub const HOST_CALLS: usize = 20_000;
/// Bytes that those calls may carry, in either direction.
pub const HOST_BYTES: usize = 8 * MIB;
/// A decision's labels and annotations together, and any one value that a guest returns.
pub const RESULT_BYTES: usize = 64 * KIB;
/// Lines that one call may log.
pub const LOG_LINES: usize = 64;
/// Bytes that one call may log.
pub const LOG_BYTES: usize = 16 * KIB;

/// A module's file.
pub const MODULE_BYTES: usize = 4 * MIB;
/// One function's code. Compile time grows faster than this does.
pub const FUNCTION_BYTES: usize = 128 * KIB;
/// How long a load waits for the compiler, which cannot be interrupted and so carries on.
pub const COMPILE_TIME: Duration = Duration::from_secs(60);

/// A YAML file.
pub const YAML_BYTES: usize = MIB;
/// One policy's settings, as JSON.
pub const SETTINGS_BYTES: usize = 64 * KIB;
/// Policies in a chain, `default` included.
pub const POLICIES: usize = 16;
/// Steps in one deletion.
pub const DELETION_STEPS: usize = 128;

/// A size as messages spell it.
pub fn size(bytes: usize) -> String {
    match bytes {
        0..KIB => format!("{bytes} bytes"),
        _ if bytes.is_multiple_of(MIB) => format!("{} MiB", bytes / MIB),
        _ => format!("{} KiB", bytes.div_ceil(KIB)),
    }
}
