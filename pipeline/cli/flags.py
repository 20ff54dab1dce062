"""The flags that several commands share."""

from pipeline.cli.command import Flag

FORMAT = Flag("format", "table (the default), markdown, json, csv or junit.")
PLAIN_FORMAT = Flag("format", "table (the default) or json.")
RESULTS = Flag("results", "The folder that holds the runs. Default: ./results.")
YES = Flag("yes", "Do not ask for consent.", "switch")
SETTINGS = Flag("settings", "The settings file. Default: ./pipeline.toml, if there is one.")
SRC = Flag("src", "A Fission checkout, or a git URL. Default: ./fission-src.")
REV = Flag("rev", "The commit to build. Default: HEAD.")
BASE_PATCH = Flag("base_patch", "A patch to carry under every trial, the control too. Repeatable.", "list")

CANDIDATES = (
    Flag(
        "patch",
        "A candidate: a patch file, a folder or quoted glob of them, or - for stdin. Repeatable.",
        "list",
    ),
    Flag("commit", "A candidate: a commit of the checkout, or a range A..B. Repeatable.", "list"),
    Flag("worktree", "A candidate: the checkout's uncommitted changes.", "switch"),
)

CLUSTER = (
    SETTINGS,
    Flag("target", "A target of pipeline.toml. Default: its default_target, else the lab."),
    Flag("context", "A kube context to use in place of a named target."),
    Flag("kubeconfig", "The kubeconfig that holds --context. Default: $KUBECONFIG, else ~/.kube/config."),
    Flag("fission_namespace", "Where router and executor run. Default: fission."),
)

IMAGES = (
    Flag("repository", "The image repository to push to, such as registry.example/me/fission-bundle."),
    Flag("base_image", "A base image in place of the one in the checkout's Dockerfile."),
    Flag("docker_host", "The Docker engine to build on. Default: Docker's own setting."),
)

VALUES = Flag("values", "A file of extra chart values for the installed Fission. Repeatable.", "list")

SMOKE = (
    Flag(
        "check",
        "reuse (the default), update, burst, recovery, release, go-test or all. Repeatable.",
        "list",
    ),
    Flag("check_command", "Your own check. Exit 0 is pass, 125 untestable, 126 and above error, else fail."),
    Flag("invokes", "Calls in the reuse check, from 4 to 1000. Default: 10."),
    Flag("namespace", "The smoke's namespace. Default: default."),
    Flag("fresh_namespace", "Smoke in a new namespace, made after each roll.", "switch"),
    Flag("namespace_label", "KEY=VALUE for that new namespace; implies it. Repeatable.", "list"),
    Flag("namespace_annotation", "KEY=VALUE for that new namespace; implies it. Repeatable.", "list"),
    Flag("prepare", "A command that makes the smoke's namespace after each roll."),
    Flag("cleanup", "A command that removes that namespace after each smoke."),
    Flag("runtime_image", "An existing runtime image, where ours cannot be used."),
    Flag("runtime_code", "A function's source file for that runtime."),
    Flag("function", "Smoke this existing function of --namespace in place of ours. Repeatable.", "list"),
    Flag("url", "Call --function through a front end, such as https://host/fn{route}."),
    Flag("method", "The HTTP method for --function. Default: the trigger's first."),
    Flag("body", "The request body for --function."),
    Flag("header", "'Name: value' for calls to --function. Repeatable.", "list"),
    Flag("token_env", "The environment variable that holds the bearer token."),
    Flag("token_file", "The file that holds the bearer token: the token alone, or a .tfvars file."),
    Flag("token_key", "The token's key in a .tfvars file. Default: api_token."),
    Flag("ca_file", "The CA certificates to trust for --url."),
    Flag("insecure", "Do not check the certificate of --url.", "switch"),
    Flag("call_timeout", "Seconds that one call may take. Default: 40."),
)
