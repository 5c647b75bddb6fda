//! Runs machine code on this CPU.

use memmap2::MmapMut;

use super::encode::Encoding;
use super::value::{Call, Outcome, Trap, Value};
use crate::{Code, Diagnostic, Result};

const STACK_BYTES: usize = 16 << 20;

impl Encoding<'_> {
    /// Runs the code on a thread of its own. It has no budget, so it comes back only if the plan ends.
    pub fn run(&self, call: Call) -> Result<Outcome> {
        call.check(self.plan)?;
        let Call { function, mut arguments } = call;
        let mut pages = MmapMut::map_anon(self.code().len())?;
        pages.copy_from_slice(self.code());
        let pages = pages.make_exec()?;
        let entry = pages[self.entry(function)..].as_ptr().expose_provenance();
        let (status, word) = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let running = thread.spawn_scoped(scope, || enter(entry, &mut arguments))?;
            running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        let result = match Trap::from_status(status) {
            Some(trap) if self.plan.insts.get(trap.site).is_some() => Err(trap),
            _ if status == 0 => Ok(Value::scalar(self.plan[function].returns, word)),
            _ => {
                return Err(Diagnostic::new(
                    Code::BadEncoding,
                    format!("the code returned the status {status:#x}"),
                ));
            }
        };
        Ok(Outcome { result, arguments, steps: None })
    }
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "native code is called here")]
fn enter(entry: usize, arguments: &mut [Value]) -> Result<(u64, u64)> {
    type Entry = extern "sysv64" fn(*const u64, *mut u64) -> u64;
    let mut words = Vec::new();
    for argument in arguments {
        let last = argument.last_word();
        let address = match argument {
            Value::I64Array(elements) => Some(elements.as_mut_ptr().expose_provenance()),
            Value::F64Array(elements) => Some(elements.as_mut_ptr().expose_provenance()),
            Value::U8Array(elements) => Some(elements.as_mut_ptr().expose_provenance()),
            _ => None,
        };
        words.extend(address.map(|address| address as u64).into_iter().chain([last]));
    }
    // SAFETY: `entry` is mapped code that the encoder made from a verified plan, with this signature. The words suit
    // its parameters, it touches only their arrays and under 4 MiB of stack, and it keeps the System V convention.
    let entry = unsafe { std::mem::transmute::<*const u8, Entry>(std::ptr::with_exposed_provenance(entry)) };
    let mut result = 0;
    Ok((entry(words.as_ptr(), &raw mut result), result))
}

#[cfg(not(target_arch = "x86_64"))]
fn enter(_entry: usize, _arguments: &mut [Value]) -> Result<(u64, u64)> {
    Err(Diagnostic::new(Code::UnsupportedHost, "this machine is not x86-64, so it cannot run the code")
        .with_help("leave out --policy to use the evaluator"))
}
