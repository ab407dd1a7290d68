//! Shields our arithmetic from the caller's floating-point mode, and the caller's flags from it.

use std::arch::asm;

/// While this lives, the thread rounds to nearest, keeps subnormals and traps nothing.
///
/// The compiler may move arithmetic past it, so the arithmetic must be behind a call that it cannot see through.
pub struct DefaultFloatMode(Registers);

impl DefaultFloatMode {
    pub fn enter() -> Self {
        let callers = Registers::read();
        Registers::DEFAULT.write();
        Self(callers)
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        self.0.write();
    }
}

#[cfg(target_arch = "x86_64")]
struct Registers {
    mxcsr: u32,
}

#[cfg(target_arch = "x86_64")]
impl Registers {
    const DEFAULT: Self = Self { mxcsr: 0x1f80 };

    fn read() -> Self {
        let mut mxcsr = 0;
        // SAFETY: it writes only the variable.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mxcsr, options(nostack, preserves_flags)) };
        Self { mxcsr }
    }

    fn write(&self) {
        // SAFETY: the value is the one that Rust assumes, or the one that the thread came with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const self.mxcsr, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
struct Registers {
    control: u64,
    status: u64,
}

#[cfg(target_arch = "aarch64")]
impl Registers {
    const DEFAULT: Self = Self { control: 0, status: 0 };

    fn read() -> Self {
        let (control, status);
        // SAFETY: it writes only the variables.
        unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status, options(nostack)) };
        Self { control, status }
    }

    fn write(&self) {
        // SAFETY: the values are those that Rust assumes, or those that the thread came with.
        unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) self.control, in(reg) self.status, options(nostack)) };
    }
}
