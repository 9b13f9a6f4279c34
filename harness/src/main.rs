use std::process::ExitCode;

fn main() -> ExitCode {
    wattmatch::main(wattmatch::Registry::builtin())
}
