"""From the runs of checks to a verdict. Nothing here touches a cluster, a file or a clock."""
