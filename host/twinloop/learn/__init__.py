"""Training. `training.train` checks the options, and hands a Job to one of the task's learners.

families      The learners that a task's entry names, with the tuning for each family of robots
ppo, dagger   Methods for the batched twin, whose robots are the `workers`
off_policy    SAC, CrossQ and an actor-critic: their updates, and SAC in the batched twin
on_robot      Those updates, fed by one robot
optimal       Policies from optimal trajectories
sweep         Many trainings and evaluations from one file

A learner refuses a bad Job before it imports torch.
"""
