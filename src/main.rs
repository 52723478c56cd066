use std::process::ExitCode;

fn main() -> ExitCode {
    wouldfail::intercept().map_or_else(|| wouldfail::cli::main().into(), ExitCode::from)
}
