{{- /* The API server would refuse such a definition too, but only halfway through the install. */ -}}
{{- range include "tidegate.apis" . | fromYamlArray }}
{{- $name := printf "%s.%s" .plural .group }}
{{- $installed := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
{{- with without (dig "status" "storedVersions" list $installed) .version }}
{{- fail (printf "%s is stored as %s, which tidegate does not serve: see docs/migrating.md" $name (join ", " .)) }}
{{- end }}
{{- end }}
