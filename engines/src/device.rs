use std::cmp::Reverse;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// An OpenCL device.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceInfo {
    /// Its place in [`devices`], which counts across platforms.
    pub index: usize,
    /// The device's name. Two devices may share one.
    pub name: String,
    /// The platform's name.
    pub platform: String,
    /// The driver's version.
    pub driver: String,
    /// Whether it is a GPU, and not a CPU or another accelerator.
    pub gpu: bool,
    /// Its maker: for a device on PCI, the number that the bus knows, such as `0x10de` for NVIDIA.
    pub vendor_id: u32,
    /// The number of compute units.
    pub compute_units: u32,
    /// Such as `0000:01:00.0`, if the driver tells. AMD's leaves out the domain.
    pub pci_address: Option<String>,
    /// Such as `GPU-1b2c3d4e-...`, as NVML spells it, if the driver tells.
    pub uuid: Option<String>,
    /// Whether the device and the host share their memory.
    pub unified_memory: bool,
    /// The major and minor version of OpenCL C that its compiler takes, if the driver tells.
    pub opencl_c: Option<(u32, u32)>,
    /// The nanoseconds in a tick of its own clock; 0 if the driver has no such clock.
    pub timer_ns: u64,
    /// Engines keep within these, so lowering them imitates a smaller device.
    pub limits: DeviceLimits,
}

/// The most that a device offers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceLimits {
    /// Work-items in a work-group. A kernel may have a lower limit of its own.
    pub workgroup: u64,
    /// A limit on every kernel's work-groups, beside the one that the driver gives each kernel.
    /// No real device has one: it imitates a driver that is short of registers.
    pub kernel_workgroup: Option<u64>,
    /// The milliseconds after which the driver may end a launch, if it is known to have a watchdog.
    pub watchdog_ms: Option<u64>,
    /// Local memory of a work-group.
    pub local_bytes: u64,
    /// One buffer.
    pub allocation_bytes: u64,
    /// All buffers together.
    pub global_bytes: u64,
    /// Pixels in a row of an image; 0 if the device has no images.
    pub image_width: u64,
    /// Pixels in an image over a buffer.
    pub image_buffer_pixels: u64,
    /// A constant buffer.
    pub constant_bytes: u64,
}

impl DeviceInfo {
    /// The name to show. It says so if the device is not a GPU.
    pub fn label(&self) -> String {
        match self.gpu {
            true => self.name.clone(),
            false => format!("{} (CPU, not a GPU)", self.name),
        }
    }

    /// Why no kernel can be built for it, if its OpenCL is too old.
    pub fn too_old(&self) -> Option<String> {
        let (major, minor) = self.opencl_c.filter(|&version| version < (1, 2))?;
        Some(format!(
            "the driver of {} ({}) has OpenCL C {major}.{minor}, and the kernels need 1.2; \
             install a later driver, or choose another --device",
            self.name, self.platform
        ))
    }
}

pub(crate) const NO_DEVICE: &str = "no OpenCL device was found; install your GPU's OpenCL \
    driver, or pocl-opencl-icd to run the kernels on the CPU";

/// Every device of every platform. The list is empty if no platform is installed.
///
/// Fails if the OpenCL library cannot be opened, or in a build without the `opencl` feature.
pub fn devices() -> Result<Vec<DeviceInfo>, String> {
    crate::opencl::devices()
}

/// Picks the device that `wanted` names: an index, `gpu`, `cpu`, or part of a device's or a
/// platform's name. Among several it prefers a GPU, then one whose OpenCL is recent enough, then one
/// with its own memory, since vendors count compute units differently, then more of those, then the
/// first.
pub fn choose_device(devices: &[DeviceInfo], wanted: Option<&str>) -> Result<DeviceInfo, String> {
    if devices.is_empty() {
        return Err(NO_DEVICE.into());
    }
    let wanted = wanted.unwrap_or_default().trim();
    let word = wanted.to_lowercase();
    let fits = |device: &&DeviceInfo| match (word.as_str(), word.parse::<usize>()) {
        ("gpu", _) => device.gpu,
        ("cpu", _) => !device.gpu,
        // A longer number is a model, such as 4090.
        (_, Ok(index)) if word.len() <= 2 => device.index == index,
        _ => [device.label(), device.platform.clone()]
            .iter()
            .any(|name| name.to_lowercase().contains(&word)),
    };
    let rank = |d: &&DeviceInfo| {
        let is_discrete = d.gpu && !d.unified_memory;
        let is_recent = d.too_old().is_none();
        (
            d.gpu,
            is_recent,
            is_discrete,
            d.compute_units,
            Reverse(d.index),
        )
    };
    let best = devices.iter().filter(fits).max_by_key(rank);
    best.cloned().ok_or_else(|| {
        let entry = |d: &DeviceInfo| format!("{} = {}", d.index, d.label());
        let list = devices.iter().map(entry).collect::<Vec<_>>().join(", ");
        format!("no OpenCL device fits `{wanted}`; give an index or part of a name: {list}")
    })
}

/// What to do if the machine has a Mali GPU that can run OpenCL, and is not among `devices`.
///
/// `sysfs_root` stands for `/sys`.
pub fn hidden_mali(devices: &[DeviceInfo], sysfs_root: &Path) -> Option<String> {
    let offered = |device: &DeviceInfo| device.name.to_lowercase().contains("mali");
    (!devices.iter().any(offered) && has_mali(sysfs_root)).then(|| {
        "this machine has a Mali GPU, but OpenCL does not offer it. Install Arm's driver \
         (mali-fbdev or mali-x11 on an ODROID), check that you may open /dev/mali0, and register \
         the library: sudo mkdir -p /etc/OpenCL/vendors && echo \
         /usr/lib/arm-linux-gnueabihf/mali-egl/libOpenCL.so | sudo tee \
         /etc/OpenCL/vendors/armocl.icd"
            .into()
    })
}

/// Arm's kernel driver adds `mali0`. Without it, the device tree still names the GPU: as
/// `ADDRESS.mali` up to Linux 4.14, and as `ADDRESS.gpu`, compatible with a Mali, since.
///
/// The Utgard family, up to the Mali-470, has no OpenCL. Its driver adds `mali`, with no number.
fn has_mali(sysfs_root: &Path) -> bool {
    const UTGARD: [&str; 4] = ["mali-300", "mali-4", "mali4", "mali-utgard"];
    if sysfs_root.join("class/misc/mali").exists() {
        return false;
    }
    let is_mali = |entry: fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.ends_with(".mali") && !name.ends_with(".gpu") {
            return name == "mali0";
        }
        // Older kernels have no `of_node`, and give the same list in `uevent`.
        let read = |file| fs::read_to_string(entry.path().join(file));
        let compatible = read("of_node/compatible").or_else(|_| read("uevent"));
        let compatible = compatible.unwrap_or_default();
        (name.ends_with(".mali") || compatible.contains("mali"))
            && !UTGARD.iter().any(|model| compatible.contains(model))
    };
    let folders = [
        "class/misc",
        "bus/platform/devices",
        "devices",
        "devices/platform",
        "devices/platform/soc",
    ];
    let entries = folders.map(|folder| fs::read_dir(sysfs_root.join(folder)));
    entries
        .into_iter()
        .flatten()
        .flatten()
        .flatten()
        .any(is_mali)
}
