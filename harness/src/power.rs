//! What every command that reads sensors does first.

use std::time::Duration;

use anyhow::anyhow;
use wattmatch_engines::DeviceInfo;
use wattmatch_power::{Error, Gpu, GpuDevice, Options, Sampler};

use crate::fault::usage;
use crate::worker::{Request, Worker};

/// The time for a worker to open its device, beyond that of the load.
const OPENING_S: f64 = 120.0;

/// The sensors' name for an OpenCL device.
pub fn gpu(device: &DeviceInfo) -> Gpu {
    Gpu::Device(GpuDevice {
        vendor_id: device.vendor_id,
        unified_memory: device.unified_memory,
        pci_address: device.pci_address.clone(),
        uuid: device.uuid.clone(),
    })
}

pub fn start(options: &Options) -> anyhow::Result<Sampler> {
    Sampler::start(options).map_err(|error| match error {
        Error::Rail { .. } => usage(error.to_string()),
        error => error.into(),
    })
}

/// Has the worker load the processor, and the GPU if there is one, while the sampler watches.
pub fn step_test(
    sampler: &mut Sampler,
    worker: &mut (dyn Worker + 'static),
    gpu: Option<&DeviceInfo>,
) -> anyhow::Result<()> {
    sampler.step_test(gpu.is_some(), |load| {
        eprintln!(
            "Testing how the sensors follow a load, for {:.0} s. Leave the machine idle.",
            load.seconds()
        );
        // A new worker is not confined to the cores of some trial.
        worker.stop();
        let timeout = Duration::from_secs_f64(load.seconds() + OPENING_S);
        let began = worker.call(&Request::Load(load.clone(), gpu.cloned()), Some(timeout))?;
        worker.stop();
        began.map_err(|failure| {
            anyhow!(
                "the step test's load failed: {}; --no-step-test goes on without it",
                anyhow::Error::from(failure)
            )
        })
    })
}

/// The least pause that isolates a command, and two more updates to learn the idle power from.
pub fn isolating_pause_s(sampler: &Sampler) -> f64 {
    let in_total = (sampler.sensors().into_iter())
        .filter(|sensor| sensor.rails.iter().any(|rail| rail.in_total));
    let period = in_total.fold(0.0, |slowest, sensor| sensor.update_period_s.max(slowest));
    sampler.quiet_s().map_or(0.0, |quiet| quiet + 2.0 * period)
}
