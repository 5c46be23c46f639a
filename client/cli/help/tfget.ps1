# Completion of tfget's commands, options and choices. Where it offers none, PowerShell offers files.
Register-ArgumentCompleter -Native -CommandName tfget, tfget.exe -ScriptBlock {
    param($start, $command, $cursor)
    $typed = @($command.CommandElements | Select-Object -Skip 1 |
        Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { $_.Extent.Text })
    tfget __complete @typed "=$start" | ForEach-Object {
        $word, $help = $_ -split "`t"
        [System.Management.Automation.CompletionResult]::new($word, $word, 'ParameterValue', "$help ")
    }
}
