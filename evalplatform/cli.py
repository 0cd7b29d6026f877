import gc
import os
import sys
from importlib import import_module

COMMANDS = {
    "demo": "Try the product on a sample agent",
    "serve": "Serve the admin and the API, and run the workers",
    "worker": "Run workers only",
    "import": "Store the questions of spreadsheets",
    "export": "Write questions to a spreadsheet or a bundle",
    "run": "Run tests and report on them, with no server",
    "resume": "Go on with a run that stopped",
    "compare": "Say whether one run is better than another",
    "calibrate": "Measure a judge against people's verdicts",
    "prune": "Delete old runs",
    "backup": "Write everything to one file",
    "restore": "Load a backup",
}


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print("usage: evalplatform COMMAND [--help]\n")
        print("\n".join(f"  {name:<11}{purpose}" for name, purpose in COMMANDS.items()))
        print("\nDjango's own commands work too, such as changepassword.")
        return
    if sys.argv[1] == "--version":
        print(import_module("importlib.metadata").version("evalplatform"))
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "evalplatform.settings"
    # Imports and runs make many objects and few cycles; by default a tenth of the time goes to looking for them.
    gc.set_threshold(50_000, 20, 100)
    try:
        import_module("django.core.management").execute_from_command_line(["evalplatform", *sys.argv[1:]])
    except KeyboardInterrupt:
        sys.exit(130)
