bool taken[5];
active [5] proctype philosopher() {
    byte forks;
    do
    :: d_step { forks < 2 && !taken[(_pid + forks) % 5] -> taken[(_pid + forks) % 5] = true; forks++ }
    :: d_step { forks == 2 -> taken[_pid] = false; taken[(_pid + 1) % 5] = false; forks = 0 }
    od
}
