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
    /// Engines keep within these, so lowering them imitates a smaller device.
    pub limits: DeviceLimits,
}

/// The most that a device offers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceLimits {
    /// Work-items in a work-group. A kernel may have a lower limit of its own.
    pub workgroup: u64,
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
/// platform's name. Among several it prefers a GPU, then one with its own memory, since vendors
/// count compute units differently, then more of those, then the first.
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
        (
            d.gpu,
            d.gpu && !d.unified_memory,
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

/// What to do if the machine has a Mali GPU that is not among `devices`.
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
fn has_mali(sysfs_root: &Path) -> bool {
    let is_mali = |entry: fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        let compatible = || fs::read_to_string(entry.path().join("of_node/compatible"));
        name == "mali0"
            || name.ends_with(".mali")
            || name.ends_with(".gpu") && compatible().is_ok_and(|list| list.contains("mali"))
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
