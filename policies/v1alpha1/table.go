package v1alpha1

// TableLabel must be "true" on a ConfigMap before any policy can read it as a table. It is how the owner of the ConfigMap
// agrees to that.
const TableLabel = "arcmeta.dev/table"

// Table gives expressions the rows of a ConfigMap. If the table cannot be read, they fail, and their keys stay as they are.
type Table struct {
	// Name is how expressions refer to the table, as in tables.owners.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_]*$`
	Name string `json:"name"`

	// ConfigMap holds the rows. It must have the label arcmeta.dev/table: "true".
	ConfigMap TableConfigMap `json:"configMap"`

	// IgnoreCase compares the names of rows without regard to case, as GitHub does for repositories.
	// +optional
	IgnoreCase bool `json:"ignoreCase,omitempty"`
}

// TableConfigMap names the ConfigMap of a table.
type TableConfigMap struct {
	// Namespace is required in a ClusterMetadataPolicy. A MetadataPolicy can read only its own namespace, which is the default.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Name is the name of the ConfigMap.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Key names the entry that holds the rows, as a YAML or JSON mapping, or as a spreadsheet if the key ends in .csv or
	// .tsv. Every scalar in it is read as the string that was written. Without a key, each entry of the ConfigMap's data is a row.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Key string `json:"key,omitempty"`
}
