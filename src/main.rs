fn main() -> std::process::ExitCode {
    git_wt::cli::main()
}
