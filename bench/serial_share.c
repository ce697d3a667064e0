/* Samples a process's CPU time, and counts the part that more cores would not speed up. POSIX. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

int PyGILState_Check(void);

atomic_long n_samples, n_serial;
static pthread_t caller;

/* The signal goes to the thread that is running. Parallel work is never on the calling thread. */
static void take_sample(int signal) {
    n_samples++;
    n_serial += pthread_equal(pthread_self(), caller) || PyGILState_Check();
}

/* An interval of 0 stops it. */
void sample_every(long microseconds) {
    struct sigaction action = {.sa_handler = take_sample, .sa_flags = SA_RESTART};
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    caller = pthread_self();
    sigaction(SIGPROF, &action, 0);
    setitimer(ITIMER_PROF, &timer, 0);
}
