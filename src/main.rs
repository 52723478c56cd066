fn main() -> std::process::ExitCode {
    wouldfail::cli::main().into()
}
