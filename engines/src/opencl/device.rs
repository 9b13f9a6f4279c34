use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use ocl::core::{self as cl, Context, DeviceId, Program, ProgramBuildInfo};
use ocl::ffi;
use wattmatch_kernels::Source;

use super::discover::handles;
use super::status::{check, create};
use crate::device::NO_DEVICE;
use crate::{DeviceInfo, EngineError};

/// Opening a device and building a program take far longer than a pass, and every sample sets up
/// its engine anew. So both last as long as the process.
static OPENED: Mutex<Vec<Arc<Opened>>> = Mutex::new(Vec::new());

struct Opened {
    index: usize,
    id: DeviceId,
    context: Context,
    programs: Mutex<HashMap<Source, Program>>,
}

/// One engine's use of a device. Clones share the count of its memory.
#[derive(Clone)]
pub(crate) struct Device {
    opened: Arc<Opened>,
    info: Rc<DeviceInfo>,
    allocated: Rc<Cell<u64>>,
}

impl Device {
    pub fn open(info: Option<&DeviceInfo>) -> Result<Self, EngineError> {
        let info = info.ok_or_else(|| EngineError::Unsupported(NO_DEVICE.into()))?;
        let mut all = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
        let opened = match all.iter().find(|opened| opened.index == info.index) {
            Some(opened) => opened.clone(),
            None => all.push_mut(Arc::new(Opened::new(info)?)).clone(),
        };
        Ok(Self {
            opened,
            info: Rc::new(info.clone()),
            allocated: Rc::default(),
        })
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    pub(super) fn id(&self) -> DeviceId {
        self.opened.id
    }

    pub(super) fn context(&self) -> ffi::cl_context {
        self.opened.context.as_ptr()
    }

    /// Counts `bytes` against the device's limits until they are released.
    pub(super) fn claim(&self, bytes: usize) -> Result<(), EngineError> {
        let limits = self.info.limits;
        let total = self.allocated.get().saturating_add(bytes as u64);
        for (what, needed, limit) in [
            ("one buffer", bytes as u64, limits.allocation_bytes),
            ("all buffers", total, limits.global_bytes),
        ] {
            if needed > limit {
                return Err(EngineError::Unsupported(format!(
                    "needs {needed} bytes for {what}, but the device allows {limit}; \
                     use a smaller chunk_mb or fewer patterns"
                )));
            }
        }
        self.allocated.set(total);
        Ok(())
    }

    pub(super) fn release(&self, bytes: usize) {
        self.allocated.update(|total| total - bytes as u64);
    }

    pub(super) fn program(&self, source: &Source) -> Result<Program, EngineError> {
        let programs = &self.opened.programs;
        let mut programs = programs.lock().unwrap_or_else(PoisonError::into_inner);
        if !programs.contains_key(source) {
            programs.insert(source.clone(), self.build(source)?);
        }
        Ok(programs[source].clone())
    }

    fn build(&self, source: &Source) -> Result<Program, EngineError> {
        let (text, options) = (c_string(&source.text)?, c_string(&source.options)?);
        // SAFETY: one string is passed, and it ends in a zero, so it needs no length.
        let program = create("load a program", |status| unsafe {
            ffi::clCreateProgramWithSource(self.context(), 1, &text.as_ptr(), null(), status)
        })?;
        // SAFETY: the program was just created, and this is its only owner.
        let program = unsafe { Program::from_raw_create_ptr(program) };
        let id = self.id().as_raw();
        // SAFETY: one device is passed; with no callback, the call ends before `options` does.
        let status = unsafe {
            ffi::clBuildProgram(program.as_ptr(), 1, &id, options.as_ptr(), None, null_mut())
        };
        if status == ffi::CL_BUILD_PROGRAM_FAILURE {
            let log = cl::get_program_build_info(&program, self.id(), ProgramBuildInfo::BuildLog);
            let log = log.map(|log| log.to_string()).unwrap_or_default();
            let reason = format!("kernel {} does not compile: {}", source.kernel, log.trim());
            return Err(EngineError::Failed(reason));
        }
        check("build a program", status).map(|()| program)
    }
}

impl Opened {
    fn new(info: &DeviceInfo) -> Result<Self, EngineError> {
        let handles = handles().map_err(EngineError::Failed)?;
        let Some(&(platform, id)) = handles.get(info.index) else {
            let reason = format!("there is no OpenCL device {}", info.index);
            return Err(EngineError::Unsupported(reason));
        };
        let platform = platform.as_ptr() as isize;
        let properties = [ffi::CL_CONTEXT_PLATFORM as isize, platform, 0];
        // SAFETY: the properties end in a zero, and one device of that platform is passed.
        let context = create("open the device", |status| unsafe {
            ffi::clCreateContext(
                properties.as_ptr(),
                1,
                &id.as_raw(),
                None,
                null_mut(),
                status,
            )
        })?;
        Ok(Self {
            index: info.index,
            id,
            // SAFETY: the context was just created, and this is its only owner.
            context: unsafe { Context::from_raw_create_ptr(context) },
            programs: Mutex::default(),
        })
    }
}

pub(super) fn c_string(text: &str) -> Result<CString, EngineError> {
    CString::new(text).map_err(|_| EngineError::Failed("a kernel's text has a zero byte".into()))
}
