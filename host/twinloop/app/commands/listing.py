"""twinloop list"""

from twinloop.app.console import JsonFlag, print_json, results


def list_all(as_json: JsonFlag = False) -> None:
    """List the tasks and the built-in policies.

    Example: twinloop list --json
    """
    from twinloop.envs.catalogue import TASKS
    from twinloop.envs.policies import POLICIES

    tasks = {name: entry.summary for name, entry in TASKS.items()}
    if as_json:
        print_json({"tasks": list(tasks), "policies": list(POLICIES)})
        return
    for title, summaries in (("Tasks", tasks), ("Policies", POLICIES)):
        results.print(title, style="bold")
        for name, summary in summaries.items():
            results.print(f"  {name:16}{summary}")
