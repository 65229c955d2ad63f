from SCons.Script import Default, DefaultEnvironment

env = DefaultEnvironment()
env.Tool("gcc")
env.Tool("g++")
Default(env.BuildProgram())
