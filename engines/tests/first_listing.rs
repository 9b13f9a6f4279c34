//! A driver starts once in a process, so this test has a program to itself.

use std::sync::Barrier;
use std::thread;

use wattmatch_engines::devices;
use wattmatch_testing::has;

#[test]
fn threads_that_ask_while_the_driver_starts_see_every_device() {
    // Looking for a device here would start the driver.
    if !has("an OpenCL device", || true) {
        return;
    }
    let start = Barrier::new(8);
    let early = thread::scope(|scope| {
        let threads = [(); 8].map(|()| {
            scope.spawn(|| {
                start.wait();
                devices()
            })
        });
        threads.map(|thread| thread.join().unwrap())
    });
    for list in early {
        assert_eq!(list, devices());
    }
}
