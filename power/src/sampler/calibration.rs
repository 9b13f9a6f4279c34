//! Giving a sampler's sensors their step test.

use super::Sampler;
use crate::sensors::Domain;
use crate::step::{Load, Plan, StepTest};

/// A sensor that has not settled gets one more test, this many times as long.
const LONGER: f64 = 3.0;

impl Sampler {
    /// Whether a sensor of the total has had no step test on this machine, or none with the GPU at
    /// work though it could see that and the work `uses_gpu`.
    pub fn needs_step_test(&self, uses_gpu: bool) -> bool {
        self.view(uses_gpu).deciding().any(|index| {
            let sees_gpu = uses_gpu && self.sensors[index].domain != Domain::Cpu;
            self.step_tests[index]
                .as_ref()
                .is_none_or(|test| sees_gpu && !test.loaded_gpu)
        })
    }

    /// Measures how the sensors follow a load, which takes about 20 s of an otherwise idle machine.
    /// From then on, also in later processes, lags and windows are the larger of those found and
    /// the driver's. A sensor that should show the load and does not is among the
    /// [`problems`](Self::problems).
    ///
    /// `apply` is to call [`Load::apply`], in this process or another, and return what that does.
    ///
    /// ```no_run
    /// # let mut sampler = wattmatch_power::Sampler::start(&Default::default()).unwrap();
    /// if sampler.needs_step_test(false) {
    ///     sampler.step_test(false, |load| Ok::<_, String>(load.apply(None)))?;
    /// }
    /// # Ok::<(), String>(())
    /// ```
    ///
    /// # Errors
    /// Those of `apply`.
    pub fn step_test<E>(
        &mut self,
        uses_gpu: bool,
        mut apply: impl FnMut(&Load) -> Result<f64, E>,
    ) -> Result<(), E> {
        let deciding = Vec::from_iter(self.view(uses_gpu).deciding());
        let timings = Vec::from_iter(deciding.iter().map(|&index| self.sensors[index].timing));
        let mut tests = Vec::new();
        for stretch in [1.0, LONGER] {
            let plan = Plan::new(&timings, stretch, uses_gpu);
            let began = apply(&plan.load)?;
            tests = Vec::from_iter(
                (0..self.sensors.len()).map(|index| self.analyse(index, &plan, began)),
            );
            if deciding
                .iter()
                .all(|&index| plan.was_long_enough(&tests[index]))
            {
                break;
            }
        }
        for (index, own) in tests.iter().enumerate() {
            let sensor = &self.sensors[index];
            if sensor.domain == Domain::Gpu && !uses_gpu {
                continue;
            }
            // Of several cards only one was loaded, and it speaks for those of its model.
            let others = || {
                self.sensors
                    .iter()
                    .zip(&tests)
                    .filter(|(_, test)| test.response.is_some())
            };
            let twin = others().find(|(other, _)| {
                own.response.is_none() && other.name == sensor.name && other.domain == Domain::Gpu
            });
            let test = twin.map_or(own, |(_, test)| test);
            let should_show = deciding.contains(&index)
                && match sensor.domain {
                    Domain::Gpu | Domain::Module => {
                        others().all(|(other, _)| other.domain != sensor.domain)
                    }
                    Domain::Machine | Domain::Cpu => true,
                    Domain::Part => false,
                };
            if should_show && test.response.is_none() {
                // It is not remembered, so that the next start tries again.
                self.problems.push(format!(
                    "a test load did not show on {}, so its lag is unchecked and it may not measure this machine; \
                     check its wiring, and that nothing else is running",
                    sensor.name
                ));
            } else {
                self.problems.extend(self.memory.keep(sensor, test).err());
            }
            self.step_tests[index] = Some(test.clone());
        }
        self.apply_step_tests();
        Ok(())
    }

    fn analyse(&self, sensor: usize, plan: &Plan, began: f64) -> StepTest {
        // On copies, since a fit takes a while and the log must stay open to the sampling threads.
        let traces = Vec::from_iter(
            self.shared.log().rails[self.rails_of(sensor)]
                .iter()
                .map(|rail| rail.trace.clone()),
        );
        let names = self.sensors[sensor]
            .rails
            .iter()
            .map(|rail| rail.name.as_str());
        plan.analyse(&Vec::from_iter(names.zip(&traces)), began)
    }

    pub(super) fn apply_step_tests(&self) {
        let mut log = self.shared.log();
        for (index, (sensor, test)) in self.sensors.iter().zip(&self.step_tests).enumerate() {
            let Some(test) = test else { continue };
            for (rail, logged) in sensor
                .rails
                .iter()
                .zip(&mut log.rails[self.rails_of(index)])
            {
                logged.trace.timing = test.applied_to(sensor.timing, &rail.name);
            }
        }
    }
}
