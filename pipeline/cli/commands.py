"""Every command. Nothing slow may be imported here."""

from pipeline.cli.command import Command, Flag
from pipeline.cli.flags import (
    BASE_PATCH,
    CANDIDATES,
    CLUSTER,
    FORMAT,
    IMAGES,
    PLAIN_FORMAT,
    RESULTS,
    REV,
    SETTINGS,
    SMOKE,
    SRC,
    VALUES,
    YES,
)

_OUTPUT = (RESULTS, FORMAT)
_SOURCE = (SRC, REV, BASE_PATCH)
_TRIALS = (*CLUSTER, *IMAGES, VALUES, *SMOKE, YES, *_OUTPUT)
_SEARCH = (
    Flag("confidence", "Go on until the culprit is this probable. Default: 0.95."),
    Flag("budget", "Stop with a range after this long, such as 90s, 45m or 2h. Default: 6h."),
)

COMMANDS = (
    Command(
        "validate",
        "Try each patch on a cluster, and say which fixes pod reuse.",
        "pipeline.cli.validate:validate",
        (
            *CANDIDATES,
            *_SOURCE,
            Flag("no_control", "Do not try the commit without a candidate.", "switch"),
            Flag("roll_control", "Outside the lab, build and roll the control like a candidate.", "switch"),
            Flag("keep", "Leave the one candidate deployed if it passes.", "switch"),
            Flag("tag", "With --keep, a release name for the image. Never overwrites one."),
            *_TRIALS,
        ),
        dry=True,
    ),
    Command(
        "apply",
        "Say whether each patch applies.",
        "pipeline.cli.stages:apply",
        (*CANDIDATES, *_SOURCE, SETTINGS, *_OUTPUT),
        dry=True,
    ),
    Command(
        "build",
        "Build and push each patch's image, and print it by digest.",
        "pipeline.cli.stages:build",
        (*CANDIDATES, *_SOURCE, *CLUSTER, *IMAGES, YES, *_OUTPUT),
        dry=True,
    ),
    Command(
        "roll",
        "Deploy an image to router and executor, until `restore`.",
        "pipeline.cli.stages:roll",
        (Flag("image", "The image, as `build` prints it."), *CLUSTER, YES, *_OUTPUT),
        dry=True,
    ),
    Command(
        "smoke",
        "Check what is deployed. Rolls nothing.",
        "pipeline.cli.stages:smoke",
        (*CLUSTER, *IMAGES, *SMOKE, YES, *_OUTPUT),
        dry=True,
    ),
    Command(
        "restore",
        "Put back what a kept or killed run left.",
        "pipeline.cli.cluster:restore",
        (*CLUSTER, YES),
        dry=True,
    ),
    Command(
        "install",
        "Install the checkout's Fission into a development cluster that has none.",
        "pipeline.cli.cluster:install",
        (*_SOURCE, *CLUSTER, *IMAGES, VALUES, YES),
        dry=True,
    ),
    Command(
        "bisect",
        "Find the commit that broke a check, or that fixed it.",
        "pipeline.cli.history:bisect",
        (
            Flag("good", "A commit that passes."),
            Flag("bad", "A commit that fails."),
            Flag("find_fix", "--good is the newer commit; find the first one that passes.", "switch"),
            Flag("restart", "Forget the saved trials of this search.", "switch"),
            *_SEARCH,
            SRC,
            BASE_PATCH,
            *_TRIALS,
        ),
        dry=True,
    ),
    Command(
        "nightly",
        "Test a branch's new tip, and bisect when its verdict changed.",
        "pipeline.cli.history:nightly",
        (
            Flag("branch", "The branch to follow."),
            Flag("webhook_env", "The environment variable that holds a webhook URL for changes of state."),
            Flag("keep_runs", "How many of its own runs to keep on disk. Default: 30."),
            *_SEARCH,
            SRC,
            BASE_PATCH,
            *_TRIALS,
        ),
        dry=True,
    ),
    Command(
        "diagnose",
        "Say why pods are not reused, on a cluster or from saved logs.",
        "pipeline.cli.diagnose:diagnose",
        (
            Flag(
                "logs",
                "A saved executor or router log, or - for stdin. Needs no cluster. Repeatable.",
                "list",
            ),
            Flag("pause", "Seconds between calls, from 0 to 3600. Default: 0.2."),
            Flag("wait_idle", "Wait out the idle timeout when only that can decide.", "switch"),
            SRC,
            REV,
            *CLUSTER,
            *IMAGES,
            *(flag for flag in SMOKE if not flag.name.startswith("check")),
            YES,
            RESULTS,
            Flag("format", "table (the default), markdown or json."),
        ),
        dry=True,
    ),
    Command(
        "report",
        "Show a saved run, list the runs, or compare two.",
        "pipeline.cli.report:report",
        (
            Flag("run", "A run's id, folder or result.json. Default: the latest."),
            Flag("list", "List the runs.", "switch"),
            Flag("compare", "Another run to compare --run with."),
            SETTINGS,
            RESULTS,
            Flag("format", "table (the default), markdown, json, csv, junit or html."),
        ),
    ),
    Command(
        "init",
        "Write a pipeline.toml from what a cluster shows.",
        "pipeline.cli.init:init",
        (
            Flag("target", "The new target's name. Default: from the context or the host."),
            *(flag for flag in CLUSTER if flag.name != "target"),
            Flag("ssh", "user@host, for a cluster that is reached only from there."),
            Flag("ssh_args", "Options for ssh, such as --ssh-args='-i KEY'."),
            *IMAGES,
        ),
        dry=True,
    ),
    Command(
        "doctor",
        "Check tools, checkout, registry, cluster and permissions, each with its remedy.",
        "pipeline.cli.doctor:doctor",
        (SRC, REV, *CLUSTER, *IMAGES, Flag("namespace", "The smoke's namespace."), PLAIN_FORMAT),
    ),
    Command("lab.up", "Start the embedded cluster.", "pipeline.cli.lab:up", dry=True),
    Command(
        "lab.down", "Stop the embedded cluster, leaving nothing running.", "pipeline.cli.lab:down", dry=True
    ),
    Command(
        "lab.status", "Say whether the embedded cluster runs.", "pipeline.cli.lab:status", (PLAIN_FORMAT,)
    ),
    Command("lab.env", "Print the export lines that point kubectl and docker at it.", "pipeline.cli.lab:env"),
    Command(
        "sample",
        "Write the sample checkout: a miniature Fission with a history.",
        "pipeline.cli.sample:sample",
        (Flag("dir", "A new or empty folder.", "positional"),),
        dry=True,
    ),
    Command(
        "demo", "Validate the sample's patches in the lab.", "pipeline.cli.validate:demo", _OUTPUT, dry=True
    ),
)

MAINTAINERS_COMMANDS = (
    Command(
        "test",
        "Run the tests, the end-to-end ones in the lab.",
        "pipeline.cli.maintain:test",
        (Flag("only", "Arguments for pytest in place of all the tests, such as tests/unit."),),
    ),
    Command("lint", "Run ruff on all code, and strict mypy on the source.", "pipeline.cli.maintain:lint"),
    Command(
        "bench",
        "Time the same new patches by hand, with ko, and through `validate`.",
        "pipeline.cli.bench:bench",
        (
            SRC,
            REV,
            Flag(
                "work", "loops (the default), scale (6 patches against 60) or soak (100 trials under load)."
            ),
            Flag("rounds", "How often to repeat the loops. Default: 3."),
            PLAIN_FORMAT,
        ),
    ),
)
