target_sources(tfget PRIVATE completion.cpp help_commands.cpp manual.cpp outline.cpp)
tfget_embed(tfget examples.txt tfget.1.in tfget.bash tfget.fish tfget.ps1 tfget.zsh)
